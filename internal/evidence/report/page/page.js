"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const search = document.getElementById("search");
const expand = document.getElementById("expand");
const chips = all("button[data-result]");
const rows = all("#rows details");
const pressed = (chip) => chip.getAttribute("aria-pressed") === "true";
search.hidden = expand.hidden = false;

const searchable = new Map();
function textOf(row) {
  if (!searchable.has(row)) {
    const parts = all("summary, pre, .about, .measurements td:first-child", row);
    searchable.set(row, parts.map((part) => part.textContent).join(" ").toLowerCase());
  }
  return searchable.get(row);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const wanted = chips.filter(pressed).map((chip) => chip.dataset.result);
  for (const row of rows) {
    row.hidden = (wanted.length > 0 && !wanted.includes(row.className)) || !words.every((word) => textOf(row).includes(word));
  }
  for (const group of all("#rows section")) {
    group.hidden = !group.querySelector("details:not([hidden])");
  }
  document.getElementById("nothing").hidden = rows.some((row) => !row.hidden);
}

// A link to a row opens it, even if the filter had hidden it.
function reveal(hash) {
  const row = document.getElementById(hash.slice(1));
  if (!rows.includes(row)) return;
  if (row.hidden) {
    search.value = "";
    chips.forEach((chip) => chip.setAttribute("aria-pressed", false));
    filter();
  }
  row.open = true;
  row.scrollIntoView();
}

search.addEventListener("input", filter);
for (const chip of chips) {
  chip.addEventListener("click", () => {
    chip.setAttribute("aria-pressed", !pressed(chip));
    filter();
  });
}
expand.addEventListener("click", () => {
  const open = expand.textContent === "Expand all";
  rows.forEach((row) => { row.open = open && !row.hidden; });
  expand.textContent = open ? "Collapse all" : "Expand all";
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);

// A plot's caption reads out the values under the pointer.
function readOut(event) {
  if (event.target.tagName !== "rect") return;
  const box = event.target.getBoundingClientRect();
  const { x, y } = event.target.parentNode.dataset;
  const value = (axis, share) => {
    const [low, high, ...unit] = axis.split(" ");
    return [Number((+low + share * (high - low)).toPrecision(4)), ...unit].join(" ");
  };
  event.target.closest("figure").querySelector("output").textContent = event.type === "pointerout" ? "" :
    `${value(x, (event.clientX - box.left) / box.width)}, ${value(y, (box.bottom - event.clientY) / box.height)}`;
}
addEventListener("pointermove", readOut);
addEventListener("pointerout", readOut);
