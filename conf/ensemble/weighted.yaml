# Voting without the clustering: every member gets a weight.
defaults: [voting, _self_]

select: false
