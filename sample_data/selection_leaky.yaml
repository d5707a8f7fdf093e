data: selection_leaky.csv
target: y
split: split
