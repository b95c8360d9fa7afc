"""Decides what a run will do, before it does any of it. Nothing here downloads, trains or writes.

    facts  = Facts(inputs, device)            facts.py: what is true of the data and the machine
    recipe = choose_recipe(facts, request)    recipe.py: a file of config/recipes, under the user's settings
    plan   = size_run(extent, recipe)         sizing.py: the steps and batches. No setting changes after this

`consequences.py` has every case in which one setting changes another, and `preview.py` tells the user.
"""
