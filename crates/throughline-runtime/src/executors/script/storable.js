// A replacer for JSON.stringify. It refuses what would silently turn into null, {} or nothing.
(key, value) => {
  const refuse = (what) => {
    throw `${key === "" ? "the script's result" : `\`${key}\` in the script's result`} is ${what}`;
  };
  switch (typeof value) {
    case "string":
      return value.toWellFormed();
    case "number":
      return Number.isFinite(value) ? value : refuse(value);
    case "bigint":
    case "function":
    case "symbol":
      return refuse(`a ${typeof value}`);
    case "object":
      for (const type of [Map, Set, Promise, RegExp, Error, Iterator]) {
        if (value instanceof type) refuse(`of the type ${type.name}`);
      }
  }
  return value;
}
