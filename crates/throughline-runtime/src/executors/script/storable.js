// Makes a replacer for JSON.stringify, which refuses what would silently turn into something else.
// `isSound` says whether a float beyond 2^53 still has all its digits.
(isSound) => {
  const { getPrototypeOf, prototype: plain } = Object;
  const { isArray, prototype: list } = Array;
  const { rawJSON } = JSON;
  const refuse = (holder, key, what, why = "which JSON cannot hold") => {
    const name = isArray(holder) ? `item ${key} of a list in ` : key && `\`${key.slice(0, 30).toWellFormed()}\` in `;
    throw `${name}the script's result is ${what}, ${why}`;
  };
  return function storable(key, value) {
    switch (typeof value) {
      case "string":
        return value.isWellFormed() ? value : refuse(this, key, "text with half of a surrogate pair");
      case "number":
        if (value <= 9007199254740991 && value >= -9007199254740991) return value;
        if (value - value !== 0) refuse(this, key, value);
        if (isSound(value)) return value;
        return refuse(this, key, "a float beyond 2^53", "which has lost digits; use BigInt, or approximate(x)");
      case "boolean":
        return value;
      case "bigint":
        return rawJSON(`${value}`);
      case "undefined":
        return isArray(this) ? refuse(this, key, value) : value;
      case "object": {
        if (value === null) return this[key] instanceof Date ? refuse(this, key, "an invalid Date") : null;
        const prototype = getPrototypeOf(value);
        if (prototype === plain || prototype === list) return value;
        const type = plain.toString.call(value).slice(8, -1);
        if (type === "Object" || type === "Array") return value;
        if (/^(Number|String|Boolean)$/.test(type)) return storable.call(this, key, value.valueOf());
        return refuse(this, key, `of the type ${type}`);
      }
      default:
        return refuse(this, key, `a ${typeof value}`);
    }
  };
};
