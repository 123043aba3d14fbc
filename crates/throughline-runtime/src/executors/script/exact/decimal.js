// Decimal arithmetic that never rounds. A decimal is `{sign, digits, exponent}`, whose digits have no
// zero at either end. An operation gives undefined where it has no exact result of a sensible length.
() => {
  const [Float, Integer] = [Number, BigInt];
  const MAX_DIGITS = 1000;

  const parse = (text) => {
    const [, minus, whole, fraction = "", power = "0"] = /^(?:\+|(-))?(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text);
    const all = whole + fraction;
    let end = all.length;
    while (all[end - 1] === "0") end--;
    const digits = all.slice(0, end).replace(/^0+/, "");
    if (digits === "") return { sign: 0, digits, exponent: 0 };
    return { sign: minus ? -1 : 1, digits, exponent: Float(power) + whole.length - end };
  };
  const isLong = ({ digits, exponent }) => digits.length > MAX_DIGITS || Math.abs(exponent) > MAX_DIGITS;
  const format = (decimal, places = 0) => {
    const { sign, digits, exponent } = decimal;
    const minus = sign < 0 ? "-" : "";
    if (isLong(decimal)) return `${minus}${digits}e${exponent}`;
    const scale = Math.max(places, -exponent);
    const all = (digits + "0".repeat(exponent + scale)).padStart(scale + 1, "0");
    return minus + (scale === 0 ? all : `${all.slice(0, -scale)}.${all.slice(-scale)}`);
  };

  const of = (count, exponent) => parse(`${count}e${exponent}`);
  /** How many times 10^`unit` the decimal is. */
  const units = ({ sign, digits, exponent }, unit) => Integer(sign) * Integer(digits) * 10n ** Integer(exponent - unit);
  const aligned = (operate) => (a, b) => {
    if (isLong(a) || isLong(b)) return undefined;
    const unit = Math.min(a.exponent, b.exponent);
    return operate(units(a, unit), units(b, unit), unit);
  };
  const operations = {
    "+": aligned((a, b, unit) => of(a + b, unit)),
    "-": aligned((a, b, unit) => of(a - b, unit)),
    "*": aligned((a, b, unit) => of(a * b, 2 * unit)),
    "%": aligned((a, b, unit) => (b === 0n ? undefined : of(a % b, unit))),
    "/": aligned((a, b) => {
      // A quotient that ends has no more places than its divisor has bits.
      const places = b.toString(2).length;
      const scaled = a * 10n ** Integer(places);
      return b !== 0n && scaled % b === 0n ? of(scaled / b, -places) : undefined;
    }),
    "**": (a, b) => {
      const power = Float(format(b));
      if (b.sign < 0 || b.exponent < 0 || power * a.digits.length > MAX_DIGITS) return undefined;
      return of(units(a, a.exponent) ** Integer(power), a.exponent * power);
    },
  };

  const compare = (a, b) => {
    const longer = Math.sign(a.digits.length + a.exponent - (b.digits.length + b.exponent));
    return Math.sign(a.sign - b.sign) || a.sign * (longer || (a.digits > b.digits) - (a.digits < b.digits));
  };

  /** `isUp` says whether to go away from zero, given the sign and the digits that are cut off. */
  const round = (decimal, places, isUp) => {
    const { sign, digits, exponent } = decimal;
    const kept = digits.length + exponent + places;
    if (kept >= digits.length) return decimal;
    const [head, tail] = kept < 0 ? ["", `0${digits}`] : [digits.slice(0, kept), digits.slice(kept)];
    return of(Integer(sign) * (Integer(head) + Integer(isUp(sign, tail))), -places);
  };

  return { parse, format, operations, compare, round };
};
