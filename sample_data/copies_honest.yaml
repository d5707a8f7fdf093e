data: copies_honest.csv
target: y
split: split
