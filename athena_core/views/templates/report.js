"use strict";
// All rows are in the page, but only a few are laid out, which keeps a long log quick.
const PAGE = Number(document.body.dataset.page);
const box = document.querySelector("nav input");
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const figure = (count) => count.toLocaleString("en");

class Listing {
  constructor(section) {
    this.section = section;
    this.rows = [...section.querySelectorAll("tbody tr")];
    this.visible = this.rows.slice(0, PAGE);
    this.badge = document.querySelector(`nav a[href="#${section.id}"] b`);
    this.total = this.badge.textContent;
    this.status = section.querySelector("output");
    this.more = section.querySelector(".more");
    this.more.onclick = () => this.show(this.found, 4 * this.visible.length);
    this.show(this.rows);
  }

  show(found, count = PAGE) {
    for (const row of this.visible) row.hidden = true;
    [this.found, this.visible] = [found, found.slice(0, count)];
    for (const row of this.visible) row.hidden = false;
    const isWhole = found === this.rows;
    this.more.hidden = found.length <= count;
    this.badge.textContent = isWhole ? this.total : figure(found.length);
    this.section.classList.toggle("filtered", !isWhole);
    this.status.value =
      isWhole && this.more.hidden ? "" : `Showing ${figure(this.visible.length)} of ${figure(found.length)}`;
  }

  filter(words) {
    this.texts ??= this.rows.map((row) => fold([...row.cells].map((c) => c.textContent).join(" ")));
    const matches = (_, place) => words.every((word) => this.texts[place].includes(word));
    this.show(words.length ? this.rows.filter(matches) : this.rows);
    this.section.hidden = words.length > 0 && this.found.length === 0;
  }
}

const listings = [...document.querySelectorAll("section")].map((section) => new Listing(section));
const messages = listings.find((listing) => listing.section.id === "messages");
const back = messages.section.querySelector(".all");
const nothing = document.getElementById("nothing");

box.oninput = back.onclick = () => {
  const words = fold(box.value).split(/\s+/).filter(Boolean);
  for (const listing of listings) listing.filter(words);
  nothing.hidden = listings.some((listing) => !listing.section.hidden);
  back.hidden = true;
};

document.onclick = ({ target }) => {
  if (!target.dataset.ids) return;
  const ids = new Set(target.dataset.ids.split("\n"));
  messages.show(messages.rows.filter((row) => ids.has(row.querySelector(".id").textContent)));
  if (messages.found.length < ids.size) messages.status.value += "; the rest are not on this page";
  messages.section.hidden = back.hidden = false;
  messages.section.scrollIntoView();
};
