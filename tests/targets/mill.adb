--  Waits in a procedure of a nested package.
with Ada.Text_IO;

procedure Mill is
   package Wheel is
      procedure Turn;
   end Wheel;

   package body Wheel is
      procedure Turn is
      begin
         delay 3600.0;
      end Turn;
   end Wheel;
begin
   Ada.Text_IO.Put_Line ("ready");
   Ada.Text_IO.Flush;
   Wheel.Turn;
end Mill;
