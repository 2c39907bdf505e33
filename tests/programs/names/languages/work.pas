program Work;

var State: Int64;

procedure Spin;
var I: LongInt;
begin
  for I := 1 to 100000000 do
    State := State xor I;
end;

begin
  Spin;
end.
