data: window_honest.csv
target: y
split: split
time: date
