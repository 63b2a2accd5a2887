# Stacking as the full StackEPI has it.
defaults: [stacking, _self_]

meta: mlp
