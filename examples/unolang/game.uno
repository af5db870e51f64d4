# Three players print "UNO" with no wild: pairs of Skips, Reverses and Draw 2s change the
# colour, and decide whose turn it is. Watch it with: unolang run --trace game.uno
#
# The cards in order of play:
#   h DC 5 CE l s           17 * 5 is U
#   ED d DC 6 CE l p s      13 * 6 is N; keep a copy
#   IG 1 KM j s             add 1 for O, and player 0 is out
players: 3
hand: 9

uvwx   # what the two Draw 2s draw

# The deal, first round last. Each row has a card for player 2, player 1 and player 0.
jts
1MK
IGp
lsE
DC6
DCE
sdC
ElC
5Dh
