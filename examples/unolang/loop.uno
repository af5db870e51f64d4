# Prints "12345", with one output card.
# Whenever the pile runs out, the played cards are turned over and come round again. The pile
# runs out at a different card each time, and when that card is the Skip, the program ends.
# The last card is played first, so read upward, right to left.
players: 1
hand: 6

!D         # the Skip
sjl!z8!L   # add 8 * 6 to the copy, and print that digit; the Draw 2 refills the hand
pj!1G      # add 1 to the counter, and copy it
