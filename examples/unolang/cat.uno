# Copies its input to its output.
# ? reads a character and makes the lone player draw, which turns the played cards over and
# hands them back. s prints the character. The end of the input ends the program.
players: 1
hand: all

s?
