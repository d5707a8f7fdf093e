data: patients_leaky.csv
target: y
split: split
group:
- patient_id
