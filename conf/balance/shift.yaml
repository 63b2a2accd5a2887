# Each positive becomes this many rows, its windows moved in steps: -450 to +500 bases.
_name_: shift
copies: 20
step: 50
