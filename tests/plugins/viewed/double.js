export async function mount(page, { ask }) {
  page.append(`Twice 21 is ${await ask("double", { number: 21 })}`);
}
