// Gives what JSON should hold for a part of a script's result, or throws where JSON would silently
// change it. `isSound` says whether a float beyond 2^53 still has all its digits.
(function unusual(holder, key, value, isSound) {
  const refuse = (what, why = "which JSON cannot hold") => {
    const name = Array.isArray(holder) ? `item ${key} of a list` : `\`${key.slice(0, 30).toWellFormed()}\``;
    throw `${key && `${name} in `}the script's result is ${what}, ${why}`;
  };
  switch (typeof value) {
    case "string":
      return value.isWellFormed() ? value : refuse("text with half of a surrogate pair");
    case "number":
      if (!Number.isFinite(value)) refuse(value);
      if (Math.abs(value) < 2 ** 53 || isSound(value)) return value;
      return refuse("a float beyond 2^53", "which has lost digits; use BigInt, or approximate(x)");
    case "boolean":
      return value;
    case "bigint":
      return JSON.rawJSON(`${value}`);
    case "undefined":
      return Array.isArray(holder) ? refuse(value) : value;
    case "object": {
      if (value === null) return holder[key] instanceof Date ? refuse("an invalid Date") : null;
      const type = Object.prototype.toString.call(value).slice(8, -1);
      if (["Number", "String", "Boolean"].includes(type)) return unusual(holder, key, value.valueOf(), isSound);
      return type === "Object" ? value : refuse(`of the type ${type}`);
    }
    default:
      return refuse(`a ${typeof value}`);
  }
});
