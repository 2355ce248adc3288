// Chooses the board for a game. A game with a board of its own serves its own file of this name.
//
// A board knows no rules, and has:
// - `element`, and perhaps `buttons`, which Play shows beside it, and `hasTerritory`.
// - `show({board, last, legal, animate, side})`, which draws a position that the move `last` has
//   led to, with the user's `side` at the bottom if the sides start at different ends. If there are
//   `legal` moves, the user may choose one, and it goes to `events.onmove`. A move of several
//   clicks may ask for the next one by `events.onprompt`.
// - `mark({best, territory})`, which draws a suggested move.
// - `release()`, which cancels a move that was begun, and returns whether there was one.

import { GridBoard } from "./grid_board.js";
import { TextBoard } from "./text_board.js";

export const makeBoard = ({ layout, sides }, events = {}) =>
  layout ? new GridBoard(layout, sides, events) : new TextBoard(events);

/** Holds what the pages say that depends on the game. */
export const WORDS = {
  prompt: ({ legal, texts }) => {
    if (legal.length === 1 && legal[0].text === "pass") return "Your move: you have to pass";
    return texts.at(-1) === "pass" ? "Your move, after a pass" : "Your move";
  },
  ending: () => "",
  hint: "A hint shows the win chance and the best moves.",
  record: "Moves with spaces between them, or the games that volley match --save wrote",
};
