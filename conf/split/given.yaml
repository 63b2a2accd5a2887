_name_: given
