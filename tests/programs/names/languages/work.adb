procedure Work is
   State : Integer := 0 with Volatile;

   procedure Spin is
   begin
      for I in 1 .. 100_000_000 loop
         State := I;
      end loop;
   end Spin;
begin
   Spin;
end Work;
