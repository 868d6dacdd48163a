// Pages and filters the lists. Text enters the document only as a text node or as an attribute's value.
// The filters live after the # of the address, which is the one part that a saved file can change.

const ENTRIES_A_PAGE = 5;
const FACETS = ["status", "severity", "kind", "agent", "repo"];
// What a search reads and marks. Paths are left out: every entry's path has the same words.
const SEARCHED_SLOTS = ["id", "key", "title", "remedy", "reason"];
const SEARCHED_FIELDS = ["ref", "description", "workaround", "suggested_encoding", "reason", "command", "error"];
const MARKED = new Set([...SEARCHED_SLOTS, ...SEARCHED_FIELDS]);
const CODE = /(?<!`)`([^`\n]+)`(?!`)/;

const form = document.querySelector("form");
const number = (value) => value.toLocaleString("en");
const openRows = new Set();
let searched = null;
// Every row is drawn and open, with no pages. Print takes what the screen has, so this is its long form.
let whole = false;

async function load() {
  const packed = atob(document.getElementById("data").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { fields, lists } = await new Response(stream).json();
  const textOf = (source, names) => names.map((name) => source[name] ?? "").join("\n").toLowerCase();
  for (const row of Object.values(lists).flat()) {
    row.text = textOf(row.slots, SEARCHED_SLOTS);
    row.entries = row.entries.map((values) => {
      const entry = {};
      fields.forEach((name, at) => (entry[name] = values[at]));
      entry.text = textOf(entry, SEARCHED_FIELDS);
      return entry;
    });
  }
  return lists;
}

function element(tag, ...content) {
  const node = document.createElement(tag);
  node.append(...content);
  return node;
}

/** Sets a slot's text, with `code` for backticks, and a `mark` for each match or a `bdi` for each isolated part. */
function write(node, text) {
  const [pattern, tag] = MARKED.has(node.dataset.text) ? [searched, "mark"] : [/\u2068(.*?)\u2069/, "bdi"];
  const marked = (part) =>
    (pattern ? part.split(pattern) : [part]).map((piece, at) => (at % 2 ? element(tag, piece) : piece));
  const parts = "prose" in node.dataset ? text.split(CODE) : [text];
  node.replaceChildren(...parts.flatMap((part, at) => (at % 2 ? element("code", ...marked(part)) : marked(part))));
}

function fill(template, slots) {
  const copy = template.content.firstElementChild.cloneNode(true);
  const each = (key, act) =>
    copy.querySelectorAll(`[data-${key}]`).forEach((node) => act(node, slots[node.dataset[key]] ?? ""));
  each("text", write);
  each("path", (node, value) => node.setAttribute("d", value));
  each("label", (node, value) => node.setAttribute("aria-label", value));
  each("href", (node, value) => node.setAttribute("href", value));
  each("if", (node, value) => (node.hidden = !value));
  return copy;
}

/** Shows things in `list` a page at a time, which keeps the document small. */
function paged(list, pager, size, draw) {
  const [status, previous, next] = pager.children;
  let things = [];
  let start = 0;
  function redraw() {
    const end = Math.min(start + size, things.length);
    const drawn = document.createDocumentFragment();
    for (const thing of whole ? things : things.slice(start, end)) drawn.append(draw(thing));
    list.replaceChildren(drawn);
    pager.hidden = whole || things.length <= size;
    status.textContent = `${number(start + 1)}–${number(end)} of ${number(things.length)}`;
    previous.disabled = start === 0;
    next.disabled = end === things.length;
  }
  for (const button of [previous, next]) {
    button.addEventListener("click", () => {
      start += size * button.value;
      redraw();
      // Reading goes on at the top of the new page, by eye, by keyboard and by ear.
      list.tabIndex = -1;
      list.focus({ preventScroll: true });
      if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
    });
  }
  function show(all, wanted = 0) {
    things = all;
    start = wanted - (wanted % size);
    redraw();
  }
  return { show };
}

async function copy(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(command);
    button.textContent = "Selected: press Ctrl+C";
  }
}

function card(template, { row, entries }) {
  const partly = entries.length < row.entries.length;
  const node = fill(template, {
    ...row.slots,
    matches: partly ? `Matching entries: ${number(entries.length)} of ${number(row.entries.length)}` : "",
  });
  if (row.slots.id) node.id = row.slots.id;
  for (const name of row.labels) {
    const label = element("bdi", name);
    label.dataset.name = name;
    node.querySelector(".labels").append(label, " ");
  }
  const button = node.querySelector(".copy");
  button?.addEventListener("click", () => copy(button));
  button?.addEventListener("blur", () => (button.textContent = "Copy"));

  const details = node.querySelector("details");
  const list = node.querySelector("ul");
  const draw = (entry) => fill(document.getElementById("entry"), entry);
  const pages = paged(list, node.querySelector(".pager"), ENTRIES_A_PAGE, draw);
  details.open = whole || openRows.has(row);
  if (details.open) pages.show(entries);
  if (whole) return node;
  details.addEventListener("toggle", () => {
    if (!details.open) return openRows.delete(row);
    openRows.add(row);
    if (!list.children.length) pages.show(entries);
  });
  return node;
}

const wordsOf = (asked) => asked.q.toLowerCase().split(/\s+/).filter(Boolean);

/** The rows with an entry that passes every filter, each with those entries. */
function matching(rows, asked) {
  const words = wordsOf(asked);
  const facets = FACETS.filter((name) => asked[name]);
  return rows
    .filter((row) => !asked.label || row.labels.includes(asked.label))
    .map((row) => {
      const wanted = words.filter((word) => !row.text.includes(word));
      const passes = (entry) =>
        entry.day >= asked.since &&
        facets.every((name) => entry[name] === asked[name]) &&
        wanted.every((word) => entry.text.includes(word));
      return { row, entries: row.entries.filter(passes) };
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

function section(name, rows) {
  const node = document.getElementById(name);
  const own = (selector) => node.querySelector(`:scope > ${selector}`);
  const draw = (match) => card(own("template"), match);
  const pages = paged(own("ol"), own(".pager"), Number(node.dataset.size), draw);
  own(".unscripted")?.remove();
  /** Shows the matches from the page that has the row with this id, and says how many they are. */
  function show(asked, id) {
    const matches = matching(rows, asked);
    const linked = id ? matches.findIndex(({ row }) => row.slots.id === id) : -1;
    if (linked >= 0) openRows.add(matches[linked].row);
    pages.show(matches, Math.max(linked, 0));
    own(".nothing").hidden = matches.length > 0;
    return `${own("h2").textContent}: ${number(matches.length)} of ${number(rows.length)}`;
  }
  return { show };
}

const lists = Object.entries(await load()).filter(([, rows]) => rows.length);
const sections = lists.map(([name, rows]) => section(name, rows));
const rows = lists.flatMap(([, rows]) => rows);
const entries = rows.flatMap((row) => row.entries);
offer("label", rows.flatMap((row) => row.labels), 1);
for (const name of FACETS) offer(name, entries.map((entry) => entry[name]), 2);

const filters = () => Object.fromEntries(new FormData(form));

function filter(id) {
  const asked = filters();
  whole = form.elements.all.checked;
  const words = wordsOf(asked).sort((one, other) => other.length - one.length);
  const literals = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  searched = literals.length ? new RegExp(`(${literals.join("|")})`, "i") : null;
  const counts = sections.map(({ show }) => show(asked, id)).join(" · ");
  form.querySelector("[role=status]").textContent = Object.values(asked).some(Boolean) ? counts : "";
}

/** An address holds filters, as in #q=python&status=open, or the id of a row or a section. */
function readAddress() {
  const target = location.hash.slice(1);
  const given = new URLSearchParams(target);
  form.elements.all.checked = given.has("all");
  for (const name of ["q", "label", "since", ...FACETS]) {
    const field = form.elements[name];
    field.value = given.get(name) ?? "";
    if (field.selectedIndex === -1) field.value = "";
  }
  typing = false;
  filter(target);
  const node = document.getElementById(target);
  node?.scrollIntoView();
  (node?.matches(".item") ? node.querySelector("summary") : node)?.focus({ preventScroll: true });
}

// Back undoes a whole search, not one letter of it.
let typing = false;
function writeAddress(field) {
  const given = new URLSearchParams(Object.entries(filters()).filter(([, value]) => value));
  const goesOn = typing && field === form.elements.q;
  typing = field === form.elements.q;
  filter();
  history[goesOn ? "replaceState" : "pushState"](null, "", `#${given}`);
}

form.addEventListener("input", (event) => writeAddress(event.target));
form.elements.q.addEventListener("change", () => (typing = false));
form.addEventListener("submit", (event) => event.preventDefault());
// The event comes before the fields are cleared.
form.addEventListener("reset", () => setTimeout(writeAddress));
addEventListener("popstate", readAddress);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input, select")) {
    event.preventDefault();
    form.elements.q.focus();
  }
});
form.hidden = !rows.length;
readAddress();
