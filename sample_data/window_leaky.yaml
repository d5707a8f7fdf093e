data: window_leaky.csv
target: y
split: split
time: date
