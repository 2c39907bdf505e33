let[@inline never] spin state =
  for i = 1 to 200_000_000 do
    state := !state lxor i
  done

let () = spin (ref 0)
