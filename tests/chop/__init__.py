"""`kymo chop`, and the writer of databases behind it."""
