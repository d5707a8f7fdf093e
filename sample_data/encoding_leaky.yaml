data: encoding_leaky.csv
target: y
split: split
