"""The one method for related rows, which the rules about rows and `split` all use.

`space` says in which columns rows are compared. Pairs come from equal hashes (`exact`) or from the
neighbour graph (`near`, `clusters`), `chance` says which are too alike for strangers, and the
connected components of the rest are `RelatedRows`. Where no single pair proves anything,
`relatives` ranks each row's likeliest relatives, and the rules judge the ranks as a whole.
"""
