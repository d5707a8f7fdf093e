data: encoding_honest.csv
target: y
split: split
