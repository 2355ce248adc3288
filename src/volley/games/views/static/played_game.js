// Makes and describes the games that the user plays, for the library.

import { newGameId } from "./library.js";

export const WHEN = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

export const newGame = (side) => ({
  id: newGameId(),
  side,
  moves: [],
  note: "",
  began: Date.now(),
});

/** Returns a game's label, players and winner, from the server's `view` of it. */
export function describe({ began, side, moves }, { over, winner }, opponent) {
  const result = winner === null ? "drawn" : `you ${winner === side ? "won" : "lost"}`;
  const length = `${moves.length} ${moves.length === 1 ? "move" : "moves"}`;
  const label = `${WHEN.format(began)}: ${over ? result : "unfinished"}, ${length}`;
  return { label, winner, names: side ? [opponent, "You"] : ["You", opponent] };
}
