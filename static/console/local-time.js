/** A form with `data-local-time` arrives in UTC. This shows its dates in the browser's own zone. */

const MS_PER_MINUTE = 60_000;

const form = document.querySelector("form[data-local-time]");
const zones = form?.querySelector("select[name=time_zone]");
const here = Intl.DateTimeFormat().resolvedOptions().timeZone;

if (
  form &&
  zones instanceof HTMLSelectElement &&
  [...zones.options].some((zone) => zone.value === here)
) {
  // Defaults are changed, not values, so that what a browser restores on going back still wins.
  for (const zone of zones.options) zone.defaultSelected = zone.value === here;
  for (const input of form.querySelectorAll("input")) {
    if (input.type !== "datetime-local" || !input.defaultValue) continue;
    const moment = new Date(`${input.defaultValue}Z`);
    const onTheWall = new Date(moment.getTime() - moment.getTimezoneOffset() * MS_PER_MINUTE);
    input.defaultValue = onTheWall.toISOString().slice(0, 16);
  }
}
