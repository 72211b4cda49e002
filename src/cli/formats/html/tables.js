"use strict";
// The heading and the tables. Text from the recording is only ever assigned to `textContent`.

const byId = id => document.getElementById(id);
const readEmbeddedJson = id => JSON.parse(byId(id).textContent);

function appendElement(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

const INITIAL_ROW_COUNT = 8, ROW_COUNT_STEP = 500;
const COST_COLUMNS = ["total", "copy time", "host", "bytes"];

// `targets` has, for each row, its position on the timeline or null.
function showTable({ title, caption, columns, rows }, targets = []) {
  rows.forEach((row, index) => { row.target = targets[index]; });
  const section = appendElement(byId(title === "Findings" ? "findings" : "tables"), "section"), heading = appendElement(section, "div", "", "heading");
  appendElement(heading, "h2", title);
  appendElement(heading, "p", caption);
  if (!rows.length) return;
  const table = appendElement(section, "table"), head = appendElement(appendElement(table, "thead"), "tr"), body = appendElement(table, "tbody");
  const more = appendElement(section, "button");
  const isNumber = column => rows[0].cells[column][1] !== null;
  const costColumn = COST_COLUMNS.map(name => columns.indexOf(name)).find(column => column >= 0);
  const maxCost = costColumn && rows.reduce((max, row) => Math.max(max, row.cells[costColumn][1]), 1);
  let shownCount = INITIAL_ROW_COUNT;

  function showRow(row) {
    const { cells, remarks, details, target } = row, line = appendElement(body, "tr", "", target || details.length ? "clickable" : "");
    cells.forEach(([text, value], column) => {
      const cell = appendElement(line, "td", text, isNumber(column) ? "number" : "");
      if (column !== costColumn) return;
      cell.classList.add("share");
      cell.style.setProperty("--share", `${100 * value / maxCost}%`);
    });
    const appendLines = lines => {
      const cell = Object.assign(appendElement(appendElement(body, "tr", "", "details"), "td"), { colSpan: columns.length });
      appendElement(cell, "div", lines.join("\n"));
      return cell.parentElement;
    };
    if (remarks.length) appendLines(remarks);
    const firstCell = line.firstChild;
    if (target) {
      firstCell.replaceChildren();
      appendElement(firstCell, "button", cells[0][0], "link").title = "Show on the timeline";
    }
    let toggle;
    if (details.length) {
      const detailRow = appendLines(details);
      const setExpanded = isExpanded => { toggle.ariaExpanded = row.isExpanded = isExpanded; detailRow.hidden = !isExpanded; };
      toggle = Object.assign(document.createElement("button"), { className: "toggle", ariaLabel: `Details of ${cells[0][0]}` });
      toggle.onclick = event => { event.stopPropagation(); setExpanded(!row.isExpanded); };
      firstCell.prepend(toggle);
      setExpanded(row.isExpanded ?? false);
    }
    line.onclick = event => {
      // A drag that selects text also ends in a click.
      if (event.target.tagName !== "BUTTON" && !getSelection().isCollapsed) return;
      if (target) jumpToTarget(target); else toggle?.click();
    };
  }

  function renderRows() {
    body.replaceChildren();
    rows.slice(0, shownCount).forEach(showRow);
    more.hidden = shownCount >= rows.length;
    more.textContent = `${rows.length - shownCount} more`;
  }

  columns.forEach((name, column) => {
    const cell = appendElement(head, "th", "", isNumber(column) ? "number" : "");
    appendElement(cell, "button", name);
    cell.onclick = () => {
      const first = isNumber(column) ? "descending" : "ascending", other = isNumber(column) ? "ascending" : "descending";
      const order = cell.getAttribute("aria-sort") === first ? other : first;
      for (const sibling of head.children) sibling.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", order);
      const compare = ([text, value], [otherText, otherValue]) => isNumber(column) ? value - otherValue : text.localeCompare(otherText);
      rows.sort((a, b) => (order === "ascending" ? 1 : -1) * compare(a.cells[column], b.cells[column]));
      renderRows();
    };
  });
  more.onclick = () => { shownCount += ROW_COUNT_STEP; renderRows(); };
  renderRows();
}

{
  const report = readEmbeddedJson("report");
  document.title = `${report.command} - clshim`;
  byId("command").textContent = report.command;
  byId("totals").textContent = report.totals;
  for (const note of report.notes) appendElement(byId("notes"), "li", note);
  for (const [name, value, isError] of report.metrics) {
    const metric = appendElement(byId("metrics"), "div");
    appendElement(metric, "dt", name);
    appendElement(metric, "dd", value, isError ? "error" : "");
  }
  for (const table of report.tables) showTable(table, report.targets[table.title]);
}
