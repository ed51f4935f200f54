// The dialogs for a reply's details, the room's notes and schedules, and usage.
import { closeButton, form, openDialog } from "./dialogs.js";
import { button, element, timestamp } from "./dom.js";

const MAX_ROWS = 15;
const footer = () => element("div", { className: "buttons" }, closeButton());
const hint = (text) => element("p", { className: "hint" }, text);
const count = (number) => number.toLocaleString("en");

function money(dollars) {
  const digits = dollars && dollars < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

function prettyJson(text) {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

export function showDetails({ agent, reason, instruction, model, tokens, dollars, seconds, tools, requests }) {
  const facts = [
    ["Why it spoke", reason],
    ["Instruction", instruction],
    ["Model", model],
    ["Tokens", count(tokens)],
    ["Cost", dollars === null ? "Unknown, as the model has no price" : money(dollars)],
    ["Time", `${seconds.toFixed(1)} s`],
    ["Tools", tools.length ? "" : "None"],
  ].filter(([, value]) => value);
  const code = (text) => element("pre", { tabIndex: 0 }, text);
  openDialog(
    `The reply of ${agent}`,
    element("dl", { className: "facts" }, ...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    ...tools.flatMap((tool) => [element("h3", {}, `Tool: ${tool.name}`), code(tool.arguments), code(tool.result || "(no result)")]),
    ...requests.map((body, index) => element("details", {}, element("summary", {}, `Request ${index + 1}`), code(prettyJson(body)))),
    footer(),
  );
}

/**
 * A list whose items can be removed, above a form that adds one. Both are commands for `change`,
 * which resolves to an error's text, or shows the list anew.
 */
function showList({ title, empty, items, fields, add }, change) {
  const problem = element("p", { className: "problem", role: "alert" });
  const rows = items.map(({ text, caption, remove }) => element(
    "li",
    {},
    element("span", { dir: "auto" }, text, element("small", {}, ...caption)),
    button("Remove", async () => (problem.textContent = await change(remove)), { ariaLabel: `Remove ${text}` }),
  ));
  const list = rows.length ? element("ul", { className: "items" }, ...rows) : hint(empty);
  openDialog(title, list, problem, form(fields, (values) => change(add(values)), { action: "Add", cancel: "Close" }));
}

export function showNotes(notes, change) {
  showList({
    title: "Notes",
    empty: "A note is a fact that every agent in this room is told. There are none yet.",
    items: notes.map(({ number, text, author, time }) => ({ text, caption: [`${author}, `, timestamp(time)], remove: `forget ${number}` })),
    fields: [{ name: "text", label: "New note", required: true }],
    add: ({ text }) => `remember ${text}`,
  }, change);
}

export function showSchedules(schedules, change) {
  const item = ({ name, task, cron, timezone, next }) => {
    const when = `${name} · ${cron ? `${cron} (${timezone})` : "once"} · `;
    return { text: task, caption: next ? [`${when}next: `, timestamp(next)] : [`${when}paused`], remove: `unschedule ${name}` };
  };
  showList({
    title: "Schedules",
    empty: "A schedule gives the team a task at set times, while Panelist is running. There are none yet.",
    items: schedules.map(item),
    fields: [
      { name: "when", label: "When", required: true, placeholder: "every monday 9:00" },
      { name: "task", label: "Task", required: true, placeholder: "@writer sum up last week" },
    ],
    add: ({ when, task }) => `schedule ${when}: ${task}`,
  }, change);
}

function plot(title, days, measure, format) {
  const highest = Math.max(...days.map((day) => day[measure]));
  const bars = days.map((day) => {
    const label = `${day.name}: ${format(day[measure])}`;
    const bar = element("li", { title: label, ariaLabel: label });
    bar.style.height = day[measure] ? `max(2px, ${(100 * day[measure]) / highest}%)` : "0";
    return bar;
  });
  const ends = (first, last) => [element("span", {}, first), element("span", {}, last)];
  return element(
    "figure",
    { className: "plot" },
    element("figcaption", {}, ...ends(title, `highest: ${format(highest)}`)),
    element("ol", { className: "bars" }, ...bars),
    element("p", { className: "axis" }, ...ends(days[0].name, days.at(-1).name)),
  );
}

function cost({ dollars, unpriced }) {
  if (!unpriced) return money(dollars);
  return dollars ? `over ${money(dollars)}` : "unknown";
}

function sums(heading, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((text) => element(tag, {}, text)));
  const body = rows.toSorted((a, b) => b.dollars - a.dollars || b.tokens - a.tokens)
    .slice(0, MAX_ROWS)
    .map((one) => row("td", [one.name, count(one.calls), count(one.tokens), cost(one)]));
  if (rows.length > MAX_ROWS) body.push(row("td", [`and ${rows.length - MAX_ROWS} more`]));
  return element("tbody", {}, row("th", [heading, "Calls", "Tokens", "Cost"]), ...body);
}

export function showUsage({ days, agents, models, channels, people }) {
  const title = `Usage in the last ${days.length} days`;
  if (!models.length) return openDialog(title, hint("No model was called in that time."), footer());
  const total = (measure) => days.reduce((sum, day) => sum + day[measure], 0);
  const spent = cost({ dollars: total("dollars"), unpriced: total("unpriced") });
  return openDialog(
    title,
    hint(`All rooms and platforms: ${count(total("tokens"))} tokens, cost ${spent}. Days are in UTC.`),
    ...(total("dollars") ? [plot("Cost per day", days, "dollars", money)] : []),
    plot("Tokens per day", days, "tokens", count),
    element("table", { className: "sums" }, sums("Agent", agents), sums("Model", models), sums("Channel", channels), sums("Person", people)),
    footer(),
  );
}
