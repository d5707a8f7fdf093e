data: copies_leaky.csv
target: y
split: split
