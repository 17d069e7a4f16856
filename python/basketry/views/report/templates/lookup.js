
// The search box, which follows report.js in one script. lookup.py describes its data.

const MATCHES = 50;
const FIRST_ROWS = 10;

// People type "creme" for "CRÈME".
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

// Returns a function from typed text to the ids that have all its words: a whole name or code first, then those where
// a word starts with it, then the other names, and last the items of a group that has it. Ids are commonest first.
function searchOf({ items, levels }) {
  const names = items.item.map(plain);
  const codes = names.map((_, id) => plain(items.code?.[id] ?? ""));
  const own = names.map((name, id) => ` ${name} ${codes[id]}`);
  const all = own.map((text, id) => `${text} ${plain(levels.map((_, level) => items[`level${level}`][id]).join(" "))}`);
  return (typed) => {
    const whole = plain(typed).trim();
    const words = whole.split(/\s+/);
    const ranks = [[], [], [], []];
    all.forEach((text, id) => {
      if (!words.every((word) => text.includes(word))) return;
      const isExact = names[id] === whole || codes[id] === whole;
      const isOwn = words.every((word) => own[id].includes(word));
      ranks[isExact ? 0 : own[id].includes(` ${whole}`) ? 1 : isOwn ? 2 : 3].push(id);
    });
    return ranks.flat();
  };
}

// The rows of a table that have the item `id` first, and then those that have it as the partner of another.
function rowsWith(id, table) {
  const [own, turned] = [[], []];
  table.item.forEach((item, row) => {
    if (item === id) own.push({ row, other: table.partner[row] });
    else if (table.partner[row] === id) turned.push({ row, other: item, isTurned: true });
  });
  const others = new Set(own.map(({ other }) => other));
  return own.concat(turned.filter(({ other }) => !others.has(other)));
}

// Returns a function from an id to all that the page says about that item. `pick` goes to another item.
function profileOf(data, unit, pick) {
  const { items, partners, changes, levels } = data;
  const ids = new Map(items.item.map((label, id) => [label, id]));
  const figure = (value, kind = "number") => numberText(value ?? NaN, kind);
  const times = (ratio) => (Number.isFinite(ratio) ? `${figure(ratio)}×` : "–");
  const text = (label) => element("bdi", {}, label);
  const link = (id) => element("button", { type: "button", onclick: () => pick(id) }, text(items.item[id]));
  const aside = (...words) => element("p", { className: "aside" }, ...words);
  const small = (words) => (words ? [element("small", {}, text(words))] : []);
  const groupsOf = (id) => levels.map((_, level) => items[`level${level}`][id]);
  // The groups of an item that the results name as items themselves.
  const parentsOf = (id) => groupsOf(id).map((group, level) => ids.get(`${levels[level]}=${group}`)).filter((one) => one !== undefined && one !== id);

  // Each column is a heading and a function from a row to its cell. The rows past the first few wait for a click.
  function table(columns, rows) {
    const line = (row) => element("tr", {}, ...columns.map(([, cell]) => element("td", {}, ...[cell(row)].flat())));
    const head = element("tr", {}, ...columns.map(([heading]) => element("th", { scope: "col" }, heading)));
    const body = element("tbody", {});
    const more = element("button", { type: "button", className: "more" });
    more.onclick = () => {
      const shown = body.rows.length;
      body.append(...rows.slice(shown, shown ? shown + MATCHES : FIRST_ROWS).map(line));
      more.textContent = `Show more (${figure(rows.length - body.rows.length, "count")} left)`;
      more.hidden = body.rows.length === rows.length;
      if (shown) body.rows[shown].querySelector("button")?.focus();
    };
    more.onclick();
    return [element("table", {}, element("thead", {}, head), body), more];
  }

  const hasMoney = (table) => table.excess_value?.some((value) => value !== null);

  function partnerTable(rows) {
    const warning = (row) => (partners.doubt[row] ? [element("small", { className: "not" }, "Take care: ", text(partners.doubt[row]))] : []);
    // A rule's money is the sales of its right side, so it does not hold the other way round.
    const money = ["Extra value", ({ row, isTurned }) => figure(isTurned ? null : partners.excess_value[row])];
    const columns = [
      ["Partner", ({ row, other }) => [link(other), ...small(groupsOf(other)[0]), ...warning(row)]],
      ["Seen", ({ row }) => figure(partners.seen[row], "count")],
      ["Expected", ({ row }) => figure(partners.expected[row])],
      ["Times", ({ row }) => times(partners.seen[row] / partners.expected[row])],
    ];
    return table(hasMoney(partners) ? [...columns, money] : columns, rows);
  }

  function aboutPartners(id) {
    const noun = data.areTested ? "tested partner" : "partner";
    const isApart = ({ row }) => partners.seen[row] < partners.expected[row];
    const rows = rowsWith(id, partners);
    const lists = [
      [`Its ${noun}s`, rows.filter((row) => !isApart(row))],
      ["Less often with it than expected", rows.filter(isApart)],
      ...parentsOf(id).map((parent) => [["The partners of its group, ", link(parent)], rowsWith(parent, partners).filter((row) => !isApart(row))]),
    ].filter(([, some]) => some.length);
    const none = element("p", {}, `It has no ${noun} among this report’s rules of two items. It may be too rare to tell, or its links may not be among the rules that were kept.`);
    const key = [
      `Seen: the ${unit} with both. Expected: how many chance would give.`,
      hasMoney(partners) ? "Extra value: the partner’s sales in those beyond the expected." : "",
      rows.some(({ isTurned }) => isTurned) && hasMoney(partners) ? "A dash means that it was only measured from the partner’s side." : "",
      data.areTested ? "" : "These rules were not tested, so some may be chance.",
      data.most ? `To keep this file small, it has only the first ${data.most} of each item’s rules.` : "",
    ];
    return [
      ...(rows.length ? [] : [none]),
      ...lists.flatMap(([heading, some]) => [element("h4", {}, ...[heading].flat()), ...partnerTable(some)]),
      ...(lists.length ? [aside(key.join(" "))] : []),
    ];
  }

  function aboutChanges(id) {
    const rows = [id, ...parentsOf(id)].flatMap((subject) => rowsWith(subject, changes).map((row) => ({ ...row, subject })));
    rows.sort((a, b) => (a.other !== null) - (b.other !== null));
    const heading = element("h4", {}, "What changed");
    if (!rows.length) return [heading, element("p", {}, "This report lists no change for it.")];
    const what = ({ subject, other }) => [
      ...(subject === id ? [other === null ? "The item itself" : "Its link"] : ["Its group, ", link(subject)]),
      ...(other === null ? [] : [" with ", link(other)]),
    ];
    const columns = [
      ["What", what],
      ["Change", ({ row }) => [changes.change[row], ...small(changes.ratio[row] && times(changes.ratio[row]))]],
      ["Seen", ({ row }) => figure(changes.count[row], "count")],
      ["If no change", ({ row }) => figure(changes.unchanged[row])],
      ...(hasMoney(changes) ? [["Extra value", ({ row }) => figure(changes.excess_value[row])]] : []),
    ];
    const compared = data.compared ? [aside("Seen in ", text(data.compared[0]), ", compared with ", text(data.compared[1]), ".")] : [];
    return [heading, ...table(columns, rows), ...compared];
  }

  return (id) => {
    const [code, count] = [items.code?.[id], items.count?.[id]];
    const facts = [code && code !== items.item[id] && `Code ${code}`, ...groupsOf(id), count != null && `In ${figure(count, "count")} of the ${unit}`];
    return [
      element("h3", {}, text(items.item[id])),
      aside(...facts.filter(Boolean).flatMap((fact, place) => [place ? " · " : "", text(fact)])),
      ...(data.hasRules ? aboutPartners(id) : []),
      ...(changes ? aboutChanges(id) : []),
    ];
  };
}

async function setUpLookup({ packed, unit }) {
  const [field, list, profile, status] = ["find", "matches", "profile", "found"].map(byId);
  const idle = status.textContent;
  const data = await unpacked(packed);
  const search = searchOf(data);
  const describe = profileOf(data, unit, (id) => {
    choose(id);
    profile.focus();
  });
  const [partnered, changed] = [data.partners, data.changes].map((table) => new Set(table?.item.concat(table.partner)));
  const changedNames = new Set([...changed].map((id) => data.items.item[id]));
  const hasGroupChanged = (id) => data.levels.some((name, level) => changedNames.has(`${name}=${data.items[`level${level}`][id]}`));
  const marks = (id) => [partnered.has(id) && "has partners", changed.has(id) ? "changed" : hasGroupChanged(id) && "its group changed"];
  let matches = [];
  let active = 0;

  function display(id) {
    profile.hidden = id === undefined;
    profile.replaceChildren(...(profile.hidden ? [] : describe(id)));
  }

  function setList(ids) {
    matches = ids;
    list.hidden = !ids.length;
    list.replaceChildren(...ids.map(option));
    field.setAttribute("aria-expanded", !list.hidden);
    field.removeAttribute("aria-activedescendant");
  }

  function option(id, place) {
    const { item, code, level0 } = data.items;
    const details = [!item[id].includes(code?.[id]) && code?.[id], level0?.[id], ...marks(id)].filter(Boolean).join(" · ");
    const made = element("li", { id: `match-${place}`, onclick: () => choose(id) }, element("bdi", {}, item[id]), element("small", {}, details));
    made.setAttribute("role", "option");
    return made;
  }

  function activate(place) {
    active = place;
    [...list.children].forEach((one, other) => one.setAttribute("aria-selected", other === place));
    list.children[place].scrollIntoView({ block: "nearest" });
    field.setAttribute("aria-activedescendant", `match-${place}`);
    display(matches[place]);
  }

  function choose(id) {
    field.value = data.items.item[id];
    status.textContent = idle;
    setList([]);
    display(id);
  }

  function update() {
    const isBlank = !field.value.trim();
    const ids = isBlank ? [] : search(field.value);
    const cut = ids.length > MATCHES ? ` The first ${MATCHES} are listed.` : "";
    const found = ids.length === 1 ? "1 item matches." : `${FORMATS.count(ids.length)} items match.${cut}`;
    status.textContent = isBlank ? idle : ids.length ? found : "No item matches.";
    setList(ids.slice(0, MATCHES));
    if (ids.length) activate(0);
    else display(undefined);
  }

  field.oninput = update;
  field.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (!matches.length) return step && update();
    if (step) activate((active + step + matches.length) % matches.length);
    else choose(matches[active]);
  };
  // The reader may have typed while the data was unpacked.
  update();
}

if (byId("lookup")) setUpLookup(byId("lookup").dataset);
