// A heading's button sorts its table by the cells' `data-value`. Cells with none go last.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const table = heading.closest("table");
    const isDescending = heading.getAttribute("aria-sort") === "ascending";
    table.querySelector("[aria-sort]").removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");

    const names = new Intl.Collator("en", { numeric: true });
    const value = (row) => row.cells[heading.cellIndex].dataset.value;
    const compare = heading.cellIndex === 0 ? names.compare : (a, b) => a - b;
    const sign = isDescending ? -1 : 1;
    const rows = [...table.tBodies[0].rows];
    const filled = rows.filter(value).sort((a, b) => sign * compare(value(a), value(b)));
    table.tBodies[0].append(...filled, ...rows.filter((row) => !value(row)));
    table.parentElement.scrollTop = 0;
  });
}

// A phone draws no scroll bar, so a table that is cut off says so.
for (const cue of document.querySelectorAll(".cue")) {
  const box = cue.nextElementSibling;
  new ResizeObserver(() => (cue.hidden = box.scrollWidth <= box.clientWidth)).observe(box);
}
