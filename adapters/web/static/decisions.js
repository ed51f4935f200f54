// The card that shows a decision's tally, and the form that asks for a decision.
import { openForm } from "./dialogs.js";
import { element } from "./dom.js";

function optionRow({ option, agents, people, chosen, ruledOut }, total) {
  const mark = (text) => element("span", { className: "mark" }, text);
  const marks = [...(chosen ? [mark("Chosen")] : []), ...(ruledOut ? [mark("Ruled out")] : [])];
  const bar = element("div", { className: "bar" });
  bar.style.width = `${(100 * agents) / total}%`;
  const counts = people === null ? [agents] : [agents, people];
  return element(
    "tr",
    { className: chosen ? "chosen" : "" },
    element("th", { scope: "row", dir: "auto" }, option, ...marks, bar),
    ...counts.map((count) => element("td", {}, String(count))),
  );
}

/** The people's votes have a column of their own, because they are never added to the agents'. */
export function tallyTable(options) {
  const total = options.reduce((sum, { agents }) => sum + agents, 0) || 1;
  const headings = options[0].people === null ? ["Option", "Agents"] : ["Option", "Agents", "People"];
  return element(
    "table",
    { className: "tally", ariaLabel: "Votes" },
    element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text))),
    ...options.map((option) => optionRow(option, total)),
  );
}

/** `submit(command)` resolves to an error's text, or to "" on success. */
export function askForDecision(submit) {
  const fields = [
    { name: "question", label: "Question", required: true, long: true },
    { name: "options", label: "Options, one on each line. Leave this empty to have the agents propose some", long: true },
    { name: "vote", label: "Time for your own vote, if you want one", placeholder: "5m" },
    { name: "review", label: "When to ask how it turned out, if at all", placeholder: "30d" },
  ];
  openForm("Ask for a decision", fields, ({ question, options, vote, review }) => {
    const lines = [`decide ${question}`];
    const listed = options.split("\n").map((option) => option.trim().replace(/^[-*•]\s+/, "")).filter(Boolean);
    if (listed.length) lines.push("Options:", ...listed.map((option) => `- ${option}`));
    if (vote.trim()) lines.push(`Vote: ${vote}`);
    if (review.trim()) lines.push(`Review: ${review}`);
    return submit(lines.join("\n"));
  }, { action: "Ask" });
}
