# Both limits are for one member's search. With neither, it is 30 trials.
_name_: tpe
trials: null
seconds: null
