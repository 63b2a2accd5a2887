_name_: layered
