data: selection_honest.csv
target: y
split: split
