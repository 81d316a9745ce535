"use strict";
// Text is only ever set as textContent, so that no sentence can become markup.
const SHOWN = 100;

function sortKey(cell) {
  const text = cell.textContent.trim();
  const found = text.replaceAll(",", "").match(/^(?:\(collapsed\) |<)?([-+]?[\d.]+) ?(min|h)?/);
  if (!cell.classList.contains("number")) return text;
  return found ? parseFloat(found[1]) * ({ min: 60, h: 3600 }[found[2]] || 1) : null;
}

function sortTable(title) {
  const descending = title.getAttribute("aria-sort") !== "descending";
  for (const other of title.parentNode.children) other.removeAttribute("aria-sort");
  title.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const compare = (one, other) => {
    const [a, b] = [one, other].map((row) => sortKey(row.cells[title.cellIndex]));
    if (a === null || b === null) return (a === null) - (b === null);
    return (typeof a === "string" ? a.localeCompare(b) : a - b) * (descending ? -1 : 1);
  };
  // Rows stay under the title of their tier.
  const body = title.closest("table").tBodies[0];
  const tiers = [[]];
  for (const row of body.rows) {
    if (row.querySelector("th")) tiers.push([row], []);
    else tiers.at(-1).push(row);
  }
  body.append(...tiers.flatMap((rows) => rows.sort(compare)));
}

for (const button of document.querySelectorAll("thead button")) {
  button.addEventListener("click", () => sortTable(button.parentNode));
}

for (const section of document.querySelectorAll(".sentences")) {
  const { systems, sentences } = JSON.parse(section.querySelector("script").textContent);
  const query = section.querySelector("input");
  const [first, second, order] = section.querySelectorAll("select");
  for (const [place, select] of [first, second].entries()) {
    select.append(...systems.map((name, number) => new Option(name, number)));
    select.value = Math.min(place, systems.length - 1);
  }
  const show = () => {
    const [a, b] = [first.value, second.value];
    const wanted = query.value.normalize().toLowerCase();
    const found = sentences
      .map(([source, reference, outputs, scores], line) => ({
        line: line + 1,
        texts: [source, reference, outputs[a], outputs[b]],
        lead: scores[a] - scores[b],
      }))
      .filter(({ texts }) => texts.some((text) => text.toLowerCase().includes(wanted)))
      .sort((one, other) => order.value * (other.lead - one.lead));
    const titles = section.querySelectorAll("th");
    [titles[3].textContent, titles[4].textContent] = [systems[a], systems[b]];
    const body = section.querySelector("tbody");
    body.replaceChildren();
    for (const { line, texts, lead } of found.slice(0, SHOWN)) {
      const row = body.insertRow();
      for (const text of [line, ...texts, lead.toFixed(1)]) {
        Object.assign(row.insertCell(), { textContent: text, dir: "auto" });
      }
    }
    const shown = found.length > SHOWN ? `, and the first ${SHOWN} are shown` : "";
    section.querySelector("output").textContent =
      `${found.length} of the ${sentences.length} listed sentences match${shown}.`;
  };
  section.addEventListener("input", show);
  show();
}
