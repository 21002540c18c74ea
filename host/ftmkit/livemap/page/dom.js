// Writing to the page. Names come from outside, so they are only ever set as text.

export const byId = (id) => document.getElementById(id);
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export function say(id, text) {
  write(byId(id), text);
  byId(id).hidden = !text;
}

// A button for each item, with a dot in its colour, its title and its remark.
export function showList(id, items) {
  children(byId(id), "button", items.length).forEach((button, n) => {
    if (!button.firstChild) button.append(...["i", "span", "small"].map((kind) => document.createElement(kind)));
    const [dot, title, remark] = button.children;
    button.value = items[n].value;
    button.setAttribute("aria-pressed", items[n].selected);
    dot.style.color = items[n].colour;
    write(title, items[n].title);
    write(remark, items[n].remark);
  });
}

export function fillTable(id, rows) {
  const lines = children(byId(id), "tr", rows.length);
  rows.forEach((row, n) => children(lines[n], "td", row.length).forEach((cell, m) => write(cell, row[m])));
  return lines;
}

// Elements and their texts are kept, so that an update takes no click, focus or selection away.
function children(parent, kind, count) {
  while (parent.children.length > count) parent.lastChild.remove();
  while (parent.children.length < count) parent.append(document.createElement(kind));
  return [...parent.children];
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
