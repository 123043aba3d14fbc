// Makes the replacer for a script's result. It is compiled for every script, so it knows only plain
// JSON, and loads unusual.js for anything else.
(load, isSound) => {
  const { getPrototypeOf, prototype: plain } = Object;
  let unusual;
  return function (key, value) {
    const type = typeof value;
    const isPlain =
      type === "string" ? value.isWellFormed()
      : type === "number" ? value <= 9007199254740991 && value >= -9007199254740991
      : value === null ? this[key] === null
      : type === "object" ? getPrototypeOf(value) === plain || Array.isArray(value)
      : type === "boolean";
    return isPlain ? value : (unusual ??= load())(this, key, value, isSound);
  };
};
