<!-- merge.net.xml is made from three files:
     netconvert -n merge.nod.xml -e merge.edg.xml -x merge.con.xml -o merge.net.xml -->
<nodes>
    <node id="start" x="0" y="10.5"/>
    <node id="ramp" x="0" y="3.5"/>
    <node id="joined" x="80" y="10.5" radius="0"/>
    <node id="narrowed" x="220" y="10.5" radius="0"/>
    <node id="end" x="320" y="10.5"/>
</nodes>
