encoders: null # a list, in place of `encoder`
models: null # a list, in place of `model`
members: null # a list of {encoder, model}, in place of both
second_layer: null # other members, for telling strong from weak
