"""What reproduces Josep Valls-Vargas's thesis: its tables, features, protocol and published figures."""
