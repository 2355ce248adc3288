// A text area for a program, with its line numbers beside it.

import { html, put } from "/shell/dom.js";

export class CodeEditor {
  #numbers = html("div", { class: "line-numbers", "aria-hidden": "true" });
  #text;
  #marked = null;

  /** `oninput` is called after each change to the text. */
  constructor(text, oninput) {
    const attributes = {
      "aria-label": "Program",
      spellcheck: "false",
      autocapitalize: "off",
      onscroll: () => (this.#numbers.scrollTop = this.#text.scrollTop),
      oninput: () => {
        this.#drawNumbers();
        oninput();
      },
    };
    this.#text = html("textarea", attributes, text);
    this.element = html("div", { class: "code-editor" }, this.#numbers, this.#text);
    this.#drawNumbers();
  }

  get value() {
    return this.#text.value;
  }

  /** Replaces the text as typing would, so that Ctrl-Z brings the old one back. */
  replace(text) {
    this.#text.focus();
    this.#text.select();
    document.execCommand("insertText", false, text); // Nothing else adds to the undo history.
  }

  /** Marks the number of the line that has an error, counted from 1. */
  markLine(line) {
    this.#marked = line;
    this.#drawNumbers();
  }

  #drawNumbers() {
    const number = (_, index) =>
      html("div", { class: index + 1 === this.#marked && "wrong" }, index + 1);
    put(this.#numbers, this.value.split("\n").map(number));
    this.#numbers.scrollTop = this.#text.scrollTop;
  }
}
