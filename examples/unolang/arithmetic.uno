# Works out -(3 - 9 * 5) and prints it in decimal: "42".
# The last card is played first, so read upward, right to left. Each ! changes the colour.
players: 1
hand: all

s!a!      # print a new line
sjl!86!   # add 6 * 8, which makes a digit's character, and print it
n!a!      # modulo 10: the ones
sjl!86!   # make the digit's character, and print it
m!a!p     # duplicate, divide by 10: the tens
okl!593   # push 3, 9 and 5; multiply, subtract, negate
