data: patients_honest.csv
target: y
split: split
group:
- patient_id
