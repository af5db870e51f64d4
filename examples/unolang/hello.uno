# Prints "Hello, World!". The last card is played first, so read upward, right to left.
players: 1
hand: all

          s!a!  # new line: 10
   sj!f!l!i!1!  # exclamation mark: 33 = 1 * 18 + 15
    sja!l!i!5!  # d: 100 = 5 * 18 + 10
       sl!i!6!  # l: 108 = 6 * 18
   sj!6!l!i!6!  # r: 114 = 6 * 18 + 6
   sj!3!l!i!6!  # o: 111 = 6 * 18 + 3
   sj!f!l!i!4!  # W: 87 = 4 * 18 + 15
   sj!e!l!i!1!  # space: 32 = 1 * 18 + 14
   sj!8!l!i!2!  # comma: 44 = 2 * 18 + 8
   sj!3!l!i!6!  # o: 111 = 6 * 18 + 3
       sl!i!6!  # l: 108 = 6 * 18
       sl!i!6!  # l: 108 = 6 * 18
   sj!b!l!i!5!  # e: 101 = 5 * 18 + 11
        sl!i!4  # H: 72 = 4 * 18
