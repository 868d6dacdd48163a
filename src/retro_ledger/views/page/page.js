// Pages and filters the lists. Text enters the document only as textContent or as an attribute's value.

const ENTRIES_A_PAGE = 5;
const FACETS = ["severity", "kind", "agent", "repo"];

const form = document.querySelector("form");
const number = (value) => value.toLocaleString("en");

async function load() {
  const packed = atob(document.getElementById("data").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { fields, lists } = await new Response(stream).json();
  for (const item of Object.values(lists).flat()) {
    item.text = `${item.slots.id ?? ""}\n${item.slots.title}`.toLowerCase();
    item.entries = item.entries.map((row) => {
      const entry = { text: row.join("\n").toLowerCase() };
      fields.forEach((name, at) => (entry[name] = row[at]));
      return entry;
    });
  }
  return lists;
}

function fill(template, slots) {
  const copy = template.content.firstElementChild.cloneNode(true);
  const each = (key, act) =>
    copy.querySelectorAll(`[data-${key}]`).forEach((node) => act(node, slots[node.dataset[key]] ?? ""));
  each("text", (node, value) => (node.textContent = value));
  each("path", (node, value) => node.setAttribute("d", value));
  each("label", (node, value) => node.setAttribute("aria-label", value));
  each("if", (node, value) => (node.hidden = !value));
  return copy;
}

/** Returns a function that shows rows in `list` a page at a time, which keeps the document small. */
function paged(list, pager, size, draw) {
  const [status, previous, next] = pager.children;
  let rows = [];
  let start = 0;
  function show() {
    const end = Math.min(start + size, rows.length);
    list.replaceChildren(...rows.slice(start, end).map(draw));
    pager.hidden = rows.length <= size;
    status.textContent = `${number(start + 1)}–${number(end)} of ${number(rows.length)}`;
    previous.disabled = start === 0;
    next.disabled = end === rows.length;
  }
  for (const button of [previous, next]) {
    button.addEventListener("click", () => {
      start += size * button.value;
      show();
      // Reading goes on at the top of the new page, by eye, by keyboard and by ear.
      list.tabIndex = -1;
      list.focus({ preventScroll: true });
      if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
    });
  }
  return (all) => {
    [rows, start] = [all, 0];
    show();
  };
}

function card(template, { item, entries }) {
  const matches = entries.length < item.entries.length;
  const node = fill(template, {
    ...item.slots,
    matches: matches ? `Matching entries: ${number(entries.length)} of ${number(item.entries.length)}` : "",
  });
  for (const name of item.labels) {
    const label = document.createElement("span");
    label.textContent = label.dataset.name = name;
    node.querySelector(".labels").append(label, " ");
  }
  const draw = (entry) => fill(document.getElementById("entry"), entry);
  const show = paged(node.querySelector("ul"), node.querySelector(".pager"), ENTRIES_A_PAGE, draw);
  node.querySelector("details").addEventListener("toggle", () => show(entries), { once: true });
  return node;
}

/** The items with an entry that passes every filter, each with those entries. */
function matching(items, asked) {
  const words = asked.words.toLowerCase().split(/\s+/).filter(Boolean);
  const facets = FACETS.filter((name) => asked[name]);
  return items
    .filter((item) => !asked.label || item.labels.includes(asked.label))
    .map((item) => {
      const wanted = words.filter((word) => !item.text.includes(word));
      const passes = (entry) =>
        entry.day >= asked.since &&
        facets.every((name) => entry[name] === asked[name]) &&
        wanted.every((word) => entry.text.includes(word));
      return { item, entries: item.entries.filter(passes) };
    })
    .filter(({ entries }) => entries.length);
}

/** Fills a menu, and hides one that would tell nothing apart. */
function offer(name, values, fewest) {
  const select = form.elements[name];
  const distinct = [...new Set(values)].sort();
  for (const choice of distinct.filter(Boolean)) select.add(new Option(choice, choice));
  select.parentElement.hidden = distinct.length < fewest;
}

function section(name, items) {
  const node = document.getElementById(name);
  const own = (selector) => node.querySelector(`:scope > ${selector}`);
  const draw = (row) => card(own("template"), row);
  const show = paged(own("ol"), own(".pager"), Number(node.dataset.size), draw);
  own(".unscripted")?.remove();
  return (asked) => {
    const rows = matching(items, asked);
    show(rows);
    own(".nothing").hidden = rows.length > 0;
    return `${own("h2").textContent}: ${number(rows.length)} of ${number(items.length)}`;
  };
}

const lists = Object.entries(await load()).filter(([, items]) => items.length);
const sections = lists.map(([name, items]) => section(name, items));
const items = lists.flatMap(([, items]) => items);
const entries = items.flatMap((item) => item.entries);
offer("label", items.flatMap((item) => item.labels), 1);
for (const name of FACETS) offer(name, entries.map((entry) => entry[name]), 2);

function filter() {
  const asked = Object.fromEntries(new FormData(form));
  const counts = sections.map((show) => show(asked)).join(" · ");
  form.querySelector("[role=status]").textContent = Object.values(asked).some(Boolean) ? counts : "";
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
// The event comes before the fields are cleared.
form.addEventListener("reset", () => setTimeout(filter));
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input, select")) {
    event.preventDefault();
    form.elements.words.focus();
  }
});
filter();
form.hidden = !items.length;
