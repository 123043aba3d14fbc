// QuickJS ignores locales and options. `localeCompare` gets Unicode's collation, and the rest
// refuse what they would ignore.
(comparator) => {
  const typedArray = Object.getPrototypeOf(Int8Array);
  const methods = [
    ["toLocaleString", Object, Number, Date, Array, typedArray],
    ["toLocaleDateString", Date],
    ["toLocaleTimeString", Date],
    ["toLocaleLowerCase", String],
    ["toLocaleUpperCase", String],
  ];
  for (const [name, ...types] of methods) {
    for (const { prototype } of types) {
      const native = prototype[name];
      prototype[name] = function (locales, options) {
        if (locales === undefined && options === undefined) return native.call(this);
        throw new RangeError(`${name} takes no locale, options or time zone, since scripts have no Intl`);
      };
    }
  }

  const comparators = new Map();
  const comparatorFor = (locales, { sensitivity = "variant", numeric, ...rest } = {}) => {
    const [ignored] = Object.keys(rest);
    if (ignored) throw new RangeError(`localeCompare takes \`numeric\` and \`sensitivity\`, but not \`${ignored}\``);
    const locale = (Array.isArray(locales) ? locales[0] : locales) ?? "und";
    const terms = [locale, sensitivity, numeric === undefined ? undefined : Boolean(numeric)];
    const key = terms.join();
    if (!comparators.has(key)) comparators.set(key, comparator(...terms));
    return comparators.get(key);
  };
  const usual = comparatorFor();
  String.prototype.localeCompare = function (other, locales, options) {
    const compare = locales === undefined && options === undefined ? usual : comparatorFor(locales, options);
    return compare(`${this}`, `${other}`);
  };
};
