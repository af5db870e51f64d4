// The dialog with the rules of this table.

// Each number, and each switch that is changed, with its declared meaning.
const settingItem = ([key, usual, meaning], values) => {
  const name = key.replaceAll("_", " ");
  const value = values[key] ?? usual;
  const isSwitch = typeof value === "boolean";
  if (value === null || (isSwitch && value === usual)) return [];
  const title = isSwitch ? `${value ? "" : "no "}${name}` : `${name} ${[value].flat().join(", ")}`;
  return element("li", "", element("b", "", title), `: ${meaning}`);
};

const drawRules = ({ settings, values }) => {
  find("#settings").replaceChildren(...settings.flatMap((setting) => settingItem(setting, values)));
  for (const list of document.querySelectorAll("[data-game]")) list.hidden = list.dataset.game !== values.game;
  for (const rule of document.querySelectorAll("[data-needs]")) rule.hidden = !values[rule.dataset.needs];
};

find("#show-rules").onclick = () => find("#rules").showModal();
