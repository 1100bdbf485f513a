"""One HTML page for `equiv compare` and `equiv review`, which needs no other file and no network."""
