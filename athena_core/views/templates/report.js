"use strict";
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const figure = (count) => count.toLocaleString("en");
const stored = (element, name) => JSON.parse(element.dataset[name] ?? "null");

function focusOn(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus();
}

// Lists. Every entry is in the page, but only a few are laid out, which keeps a long log quick.

class Listing {
  constructor(section) {
    const { first, firstOnPhone } = section.dataset;
    this.first = Number(matchMedia("(max-width: 700px)").matches ? firstOnPhone : first);
    this.section = section;
    this.entries = all("ol > li", section);
    this.visible = [];
    this.paging = one(".paging", section);
    one("button", this.paging).onclick = () => {
      const count = this.visible.length;
      this.show(this.found, Math.max(4 * count, 25));
      focusOn(this.found[count]);
    };
    this.show(this.entries);
  }

  show(found, count = this.first) {
    for (const entry of this.visible) entry.hidden = true;
    [this.found, this.visible] = [found, found.slice(0, count)];
    for (const entry of this.visible) entry.hidden = false;
    this.paging.hidden = found.length <= count;
    one("span", this.paging).textContent = `${figure(this.visible.length)} of ${figure(found.length)}`;
  }
}

const overview = one("#overview");
const listings = all("section", overview).map((section) => new Listing(section));
const messages = all("#messages ol > li");

// Search. Case, accents and punctuation are ignored, and an id matches only as a whole.

const PUNCTUATION = /(?!(?<=\p{L})#)\p{P}/gu; // But for the sign in "C#".
const fold = (text) =>
  text.replace(/['‘’ʼ`´]/g, "").normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const searchable = new Map();

function indexed(entry) {
  if (!searchable.has(entry)) {
    const text = all(".words", entry).map((part) => part.textContent).join(" ");
    searchable.set(entry, {
      text: fold(text).replace(PUNCTUATION, "").replace(/\s+/g, " "),
      ids: [stored(entry, "id"), stored(entry, "conversation")],
    });
  }
  return searchable.get(entry);
}

const box = one("nav input");
box.oninput = () => {
  const query = box.value.trim();
  // "Well-known" finds "well known" and "wellknown" too.
  const words = query.split(/\s+/).flatMap((word) => {
    const parts = fold(word).split(PUNCTUATION).filter(Boolean);
    const escaped = parts.map((part) => part.replace(/[$+^|]/g, "\\$&"));
    return parts.length ? [{ word, pattern: new RegExp(escaped.join(" ?")) }] : [];
  });
  const isMatch = (entry) => {
    const { text, ids } = indexed(entry);
    const holds = ({ word, pattern }) => ids.includes(word) || pattern.test(text);
    return ids.includes(query) || words.every(holds);
  };
  const isSearching = words.length > 0;
  let total = 0;
  for (const listing of listings) {
    const found = isSearching ? listing.entries.filter(isMatch) : listing.entries;
    const link = one(`nav a[href="#${listing.section.id}"]`);
    listing.total ??= one("b", link).textContent;
    listing.show(found);
    listing.section.hidden = link.hidden = isSearching && !found.length;
    one("b", link).textContent = isSearching ? figure(found.length) : listing.total;
    total += found.length;
  }
  overview.classList.toggle("searching", isSearching);
  one("#matches").textContent = !isSearching ? ""
    : total ? `${figure(total)} ${total === 1 ? "entry matches" : "entries match"}.`
    : "Nothing on this page matches. The command “athena search” also searches by meaning.";
  scrollTo(0, Math.min(scrollY, one("header").offsetHeight));
};

// Sources. Each view of some messages has an address, so that the browser's Back works.

const detail = new Listing(one("#detail"));
const BEFORE = 3; // Messages shown before the one whose conversation was opened.

function detailAt(hash) {
  if (hash === "#withheld") {
    return {
      title: "Withheld messages",
      about: "After a request to forget, these are no longer recalled or learned from. They are still stored: Forget deletes them, and Restore undoes the request.",
      entries: messages.filter((entry) => one("[data-command=restore]", entry)).reverse(),
    };
  }
  const [, kind, key] = hash.match(/^#(source|around)-(\w+-\d+)$/) ?? [];
  const text = key && document.getElementById(key);
  const entry = text?.closest("li");
  const link = entry && one(`a[href="${hash}"]`, entry);
  if (!link) return null;
  if (kind === "source") {
    const places = link.dataset.sources.trim().split(" ").sort((a, b) => b - a);
    return {
      title: "Where this came from",
      about: `“${text.textContent}”`,
      entries: places.map((place) => messages[place]),
      isPartial: places.length < link.dataset.total,
    };
  }
  const talk = messages.filter((m) => m.dataset.conversation === entry.dataset.conversation).reverse();
  const start = Math.max(talk.indexOf(entry) - BEFORE, 0);
  return {
    title: one("bdi", link).textContent,
    about: `This conversation, from message ${figure(start + 1)} of ${figure(talk.length)}.`,
    entries: talk.slice(start),
    current: entry,
  };
}

function copyOf(entry, isCurrent) {
  const copy = entry.cloneNode(true);
  one("[id]", copy).removeAttribute("id");
  copy.hidden = true;
  copy.ariaCurrent = isCurrent ? "true" : null;
  return copy;
}

function route() {
  closePanel();
  const view = detailAt(location.hash);
  const { section } = detail;
  const left = history.state; // Set if the reader followed a link from here, and has come back.
  [overview.hidden, section.hidden] = [Boolean(view), !view];
  if (view) {
    const copies = view.entries.map((entry) => copyOf(entry, entry === view.current));
    one("h1", section).textContent = view.title;
    one(":scope > .text", section).textContent = view.about;
    one("#absent").hidden = !view.isPartial;
    one("ol", section).replaceChildren(...copies);
    detail.show(copies, left?.count);
    scrollTo(0, 0);
  }
  const link = left && one(`a[href="${left.href}"]`, view ? section : overview);
  if (link) scrollTo(0, left.top);
  const target = link ?? (view && (one("[aria-current]", section) ?? one("h1", section)));
  if (target) focusOn(target);
  else document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

let hasFollowedLink = false;
history.scrollRestoration = "manual";
onhashchange = route;
one("#back").onclick = () => (hasFollowedLink ? history.back() : (location.hash = "profile"));

// Commands. The page changes nothing itself: it copies a command for a POSIX shell.

const EFFECTS = {
  revise: "Running it replaces this entry with the new wording. Change the wording, then copy again.",
  retract: "Running it unlearns this fact for good. Its messages stay.",
  restore: "Running it undoes the request to forget, so that its messages are used again.",
  forget: "Running it deletes this entry's messages, their replies and all that was learned only from them. That cannot be undone.",
  unpin: "Running it ends this request. The message that asked for it, if any, stays.",
};
const panel = one("#command");
const wording = one("textarea", panel);
let pressed = null;

// A terminal obeys control codes even inside quotes, and fish reads a backslash there.
function quote(word) {
  if (/^[\w@+:,./-]+$/.test(word)) return word;
  const escape = (sign) =>
    "'\\".includes(sign) ? `'\\${sign}'` : `'$'${encodeURIComponent(sign).replaceAll("%", "\\x")}''`;
  return `'${word.replace(/['\\\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escape)}'`;
}

function commandLine() {
  const entry = pressed.closest("li");
  const { command } = pressed.dataset;
  const id = stored(entry, "id");
  if (command === "id") return id;
  const options = [...stored(document.body, "options"), ...Object.entries(stored(entry, "options") ?? {})].flat();
  const values = command === "revise" ? [id, wording.value] : [id];
  const isOptionLike = values.some((value) => value.startsWith("-"));
  const words = isOptionLike ? [...options, "--", ...values] : [...values, ...options];
  return ["athena", command, ...words].map(quote).join(" ");
}

function tell(status) {
  const { command } = pressed.dataset;
  const effect = EFFECTS[command === "forget" && pressed.closest("#requests") ? "unpin" : command];
  one("code", panel).textContent = commandLine();
  one("[role=status]", panel).textContent = `${status} ${effect ?? ""}`;
}

async function copy() {
  try {
    await navigator.clipboard.writeText(commandLine());
    tell("Copied.");
  } catch {
    tell("The browser refused to copy. The text is selected, so copy it yourself.");
    getSelection().selectAllChildren(one("code", panel));
  }
}

function openPanel(button) {
  const entry = button.closest("li");
  const { command } = (pressed = button).dataset;
  entry.append(panel);
  panel.hidden = false;
  wording.parentElement.hidden = command !== "revise";
  wording.value = one(".text", entry).textContent;
  for (const note of all(".note", panel)) note.hidden = command === "id";
  tell("");
  if (command === "revise") wording.focus();
  panel.scrollIntoView({ block: "nearest" });
  copy();
}

function closePanel() {
  panel.hidden = true;
  document.body.append(panel);
}

wording.oninput = () => tell("Not copied yet.");
panel.onsubmit = (event) => {
  event.preventDefault();
  copy();
};
panel.onreset = () => {
  closePanel();
  pressed.focus();
};

document.onclick = ({ target }) => {
  if (target.dataset.command) openPanel(target);
  const href = target.closest("a")?.hash;
  if (href) {
    hasFollowedLink = true;
    history.replaceState({ href, top: scrollY, count: Math.max(detail.visible.length, detail.first) }, "");
  }
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && !panel.hidden) panel.reset();
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    box.focus();
  }
};
if (location.hash) route();
